#include "lib/pasted/clues.h"

static bool read_for(struct sf_clues *clues, size_t row, const char *line)
{
	int64_t before = clues->of_cause[row].lines;
	bool fits = sf_clue_read_line(sf_causes[row]->log_patterns, line, &clues->of_cause[row]);

	if (clues->of_cause[row].lines > before)
		clues->last_line[row] = ++clues->lines;
	return fits;
}

/* The first row, "other", has the last word. */
bool sf_clues_read_line(struct sf_clues *clues, const char *line)
{
	for (size_t row = 1; sf_causes[row]; row++)
		if (read_for(clues, row, line))
			return true;
	return read_for(clues, 0, line);
}

/* A grave clue is best, then a specific one, then the latest. */
static bool is_better(const struct sf_clues *clues, int row, int other_row)
{
	const struct sf_clue *clue = &clues->of_cause[row], *other = &clues->of_cause[other_row];

	if (clue->grave != other->grave)
		return clue->grave;
	if (clue->recovered != other->recovered)
		return other->recovered;
	if (sf_causes[row]->weight != sf_causes[other_row]->weight)
		return sf_causes[row]->weight > sf_causes[other_row]->weight;
	return clues->last_line[row] > clues->last_line[other_row];
}

/* -1 if there is none. */
static int best_row(const struct sf_clues *clues, bool only_storage)
{
	int best = -1;

	for (int row = 0; sf_causes[row]; row++)
		if (clues->last_line[row] && (!only_storage || sf_cause_filesystems(sf_causes[row])) &&
		    (best < 0 || is_better(clues, row, best)))
			best = row;
	return best;
}

bool sf_clues_are_grave(const struct sf_clues *clues)
{
	return clues->lines && clues->of_cause[best_row(clues, false)].grave;
}

void sf_clues_add_to(const struct sf_clues *clues, struct sf_evidence *evidence)
{
	struct sf_diagnosis *diagnosis = &evidence->diagnosis;
	/* A wait for a page can hide a file server, and a wait that no rule knows can hide a GPU too. */
	bool page = diagnosis->cause->any_filesystem;
	int best = best_row(clues, page), row = 0;

	if (best >= 0 && (!evidence->waiting || (clues->of_cause[best].grave && (page || !diagnosis->frame[0])))) {
		diagnosis->cause = sf_causes[best];
		diagnosis->weight = diagnosis->cause->weight;
	}
	while (sf_causes[row] != diagnosis->cause)
		row++;

	const struct sf_clue *clue = &clues->of_cause[row];
	struct sf_blocked_place *blocked = !clue->lines               ? NULL :
					   evidence->blocked_places.n ? evidence->blocked_places.at :
									SF_PUSH(evidence->blocked_places);

	if (!blocked || (diagnosis->cause == &sf_cause_other && evidence->waiting))
		return;
	SF_SET(evidence->where.server, "%s", clue->server.name);
	SF_SET(evidence->where.device, "%s", clue->device);
	*blocked = (struct sf_blocked_place){ *diagnosis, evidence->where, clue->server, blocked->threads };
	sf_evidence_add_clue(evidence, clue);
}
