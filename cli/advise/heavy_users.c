#include "cli/advise/heavy_users.h"

#define MOST_USERS 65536

static int uid_order(const void *a, const void *b)
{
	return SF_ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

void sf_users_count_job(struct sf_users_jobs *users, uint32_t uid, bool is_heavy)
{
	struct sf_user_jobs *user = SF_FIND(*users, &uid, uid_order);

	if (!user && users->n < MOST_USERS && SF_GROW(*users)) {
		for (user = &SF_LAST(*users); user > users->at && user[-1].uid > uid; user--)
			*user = user[-1];
		*user = (struct sf_user_jobs){ .uid = uid };
	}
	if (user) {
		user->jobs++;
		user->heavy_jobs += is_heavy;
	}
}

static int heaviest_first(const void *a, const void *b)
{
	const struct sf_user_jobs *x = a, *y = b;

	return x->heavy_jobs != y->heavy_jobs ? SF_ORDER(y->heavy_jobs, x->heavy_jobs) : uid_order(a, b);
}

size_t sf_users_choose_heavy(struct sf_users_jobs *users, double percent, size_t most)
{
	int64_t jobs = 0, heavy_jobs = 0;
	size_t chosen = 0;

	SF_SORT(*users, heaviest_first);
	SF_EACH(user, *users) {
		jobs += user->jobs;
		heavy_jobs += user->heavy_jobs;
	}
	for (; (double)heavy_jobs > (double)jobs * percent / 100; chosen++) {
		if (chosen >= SF_MIN(most, users->n / 2))
			return 0;
		jobs -= users->at[chosen].jobs;
		heavy_jobs -= users->at[chosen].heavy_jobs;
	}
	return chosen;
}
