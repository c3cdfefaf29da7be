#include "lib/incident/spell.h"

#include "lib/fence/decide.h"

/* For this long after we have read the node, we take it that Slurm's reason has replaced no one's but ours. */
#define TRUSTED_SECONDS 60
#define FIELD(key, kind, member) SF_JSON_FIELD(key, SF_FIELD_##kind, struct sf_spell, member)

static const struct sf_json_field fields[] = {
	FIELD("id", TEXT, id),
	FIELD("read_at", REAL, read_at),
	FIELD("earlier_known", BOOL, earlier_known),
	FIELD("earlier", BYTES, earlier),
	FIELD("reason", TEXT, reason),
	FIELD("previous", TEXT, previous),
	{ 0 },
};

static struct sf_path file_of(const char *node)
{
	struct sf_path path;

	SF_SET(path.text, "%s/spell.%s", sf_roots.run, node);
	return path;
}

void sf_spell_load(const struct sf_incident *incident, struct sf_spell *spell)
{
	SF_JSON document = sf_json_load(file_of(incident->node).text, NULL, NULL);
	const struct sf_fence *fence = &incident->fence;

	sf_json_restore(document, fields, spell);
	if (document || fence->released)
		return;
	spell->earlier_known = fence->earlier_known;
	SF_SET(spell->id, "%s", fence->spell);
	SF_SET(spell->earlier, "%s", fence->earlier);
	SF_SET(spell->reason, "%s", fence->reason);
}

void sf_spell_save(const char *node, const struct sf_spell *spell)
{
	SF_JSON document = sf_json_document();

	sf_json_store(document, fields, spell);

	const char *text = sf_json_line(document);

	/* Better none than an old one. */
	if (sf_file_replace(file_of(node).text, NULL, text, strlen(text), SF_FILE_PRIVATE, NULL) < 0)
		sf_file_remove(file_of(node).text, NULL);
}

static void begin(struct sf_spell *spell, const char *id, const char *earlier, bool known)
{
	*spell = (struct sf_spell){ .earlier_known = known };
	SF_SET(spell->id, "%s", id);
	SF_SET(spell->earlier, "%s", earlier);
}

static enum sf_standing judge(const struct sf_spell *spell, const struct sf_fence *fence,
			      const struct sf_slurm_node *node, bool foreign)
{
	if (fence->drained && strcmp(fence->spell, spell->id) != 0)
		return SF_OVERTAKEN;
	if (fence->drained && !node->drain)
		return SF_RESUMED;
	/* Until our DRAIN arrives, the earlier reason is still there. */
	if (foreign && (fence->drained || (fence->spell[0] && strcmp(node->reason, fence->earlier) != 0)))
		return SF_RELABELLED;
	return SF_OURS;
}

enum sf_standing sf_spell_observe(struct sf_spell *spell, const char *incident_id, struct sf_fence *fence,
				  const struct sf_slurm_node *node, double now)
{
	/* A node that was resumed while it had jobs keeps its old reason, which then means nothing. */
	bool in_service = !node->drain && !node->down, stock = sf_reason_is_stock(node->reason);
	bool ours = spell->id[0] &&
		    (sf_reason_is(node->reason, spell->reason) || sf_reason_is(node->reason, spell->previous));
	bool foreign = !in_service && !ours && !stock;

	/* A DRAIN whose answer we missed may have arrived. */
	fence->drained |= node->drain && ours && sf_reason_is(node->reason, fence->reason);

	enum sf_standing standing = judge(spell, fence, node, foreign);

	if (standing == SF_RESUMED || standing == SF_RELABELLED)
		spell->id[0] = '\0';
	if (standing != SF_OURS)
		return standing;
	if (!fence->drained) {
		if (in_service || foreign)
			begin(spell, incident_id, foreign ? node->reason : "",
			      in_service || (!node->reason_cut && node->reason[0]));
		else if (!spell->id[0])
			begin(spell, incident_id, "", false);
	}
	if (stock && !in_service && now - spell->read_at > TRUSTED_SECONDS)
		spell->earlier_known = false;
	spell->read_at = now;
	fence->earlier_known = spell->earlier_known;
	SF_SET(fence->spell, "%s", spell->id);
	SF_SET(fence->earlier, "%s", spell->earlier);
	return SF_OURS;
}
