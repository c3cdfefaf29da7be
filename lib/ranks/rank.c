#include "lib/ranks/rank.h"

const char *const sf_rank_state_names[] = {
	[SF_RANK_RUNNING] = "running",
	[SF_RANK_COMPUTING] = "computing",
	[SF_RANK_WORKING] = "working",
	[SF_RANK_SPINNING] = "spinning",
	[SF_RANK_WAITING] = "waiting",
	[SF_RANK_SLEEPING] = "sleeping",
	[SF_RANK_BLOCKED] = "blocked",
	[SF_RANK_STOPPED] = "stopped",
	[SF_RANK_ENDED] = "ended",
	[SF_RANK_SILENT] = "silent",
	NULL,
};

void sf_ranks_free(struct sf_ranks *ranks)
{
	SF_EACH(kept, ranks->kept)
		free(*kept);
	free(ranks->kept.at);
	free(ranks->list.at);
	free(ranks->nodes.at);
	*ranks = (struct sf_ranks){ 0 };
}

const void *sf_ranks_keep(struct sf_ranks *ranks, const void *bytes, size_t size)
{
	if (!SF_GROW(ranks->kept) || !(SF_LAST(ranks->kept) = malloc(size)))
		return NULL;
	return memcpy(SF_LAST(ranks->kept), bytes, size);
}

const char *sf_ranks_keep_frames(struct sf_ranks *ranks, const struct sf_buf *frames)
{
	const char *copy = sf_ranks_keep(ranks, sf_buf_text(frames), frames->length + 1);

	return copy ? copy : "";
}

void sf_ranks_add(struct sf_ranks *ranks, const struct sf_rank *rank)
{
	struct sf_rank copy = *rank;

	copy.frames = copy.frames ? copy.frames : "";
	if (SF_GROW(ranks->list))
		SF_LAST(ranks->list) = copy;
}

const char *sf_frames_after(const char *frames, int64_t count)
{
	for (; count > 0 && *frames; count--) {
		frames = strchrnul(frames, '\n');
		frames += *frames == '\n';
	}
	return frames;
}

const char *sf_frames_in_common(const char *one, const char *other)
{
	size_t at = strlen(one), other_at = strlen(other), common = at;

	while (at && other_at && one[--at] == other[--other_at])
		if ((!at || one[at - 1] == '\n') && (!other_at || other[other_at - 1] == '\n'))
			common = at;
	return one + common;
}
