/* The few users whose jobs alone make a cap much higher than everyone else needs. Reads nothing. */
#ifndef SF_HEAVY_USERS_H
#define SF_HEAVY_USERS_H

#include "lib/base/util.h"

struct sf_user_jobs {
	uint32_t uid;
	int64_t jobs, heavy_jobs; /* heavy: a much lower cap would have refused them */
};

/* Sorted by uid. Starts zeroed. Users beyond the first 65,536 are passed over. */
struct sf_users_jobs SF_VEC(struct sf_user_jobs);

void sf_users_count_job(struct sf_users_jobs *users, uint32_t uid, bool is_heavy);
/*
 * Puts first the fewest users without whom at most percent of the jobs are heavy, and returns their number. Returns 0
 * if that takes more than most, or more than half of the users.
 */
size_t sf_users_choose_heavy(struct sf_users_jobs *users, double percent, size_t most);

#endif
