/*
 * Waits in text that is no proper stack: the rows of ps with a WCHAN column, and frames that a person has typed without
 * their offsets. Other text can look like these, so they count only where no proper stack explains anything.
 */
#ifndef SF_TYPED_FRAMES_H
#define SF_TYPED_FRAMES_H

#include "lib/evidence/groups.h"

/* Starts zeroed. */
struct sf_typed_frames {
	struct sf_groups groups;
	struct sf_stack stack;
	/* The last heading of ps. */
	enum { SF_PS_NO_HEADING, SF_PS_WITHOUT_WCHAN, SF_PS_WITH_WCHAN } heading;
	size_t wchan_column, wchan_offset;
	bool shows_state;
};

void sf_typed_frames_read_line(struct sf_typed_frames *typed, const char *line);
void sf_typed_frames_end_stack(struct sf_typed_frames *typed);

#endif
