#include "lib/evidence/wait.h"

size_t sf_wait_size(const struct sf_wait *wait)
{
	return offsetof(struct sf_wait, holders) + wait->n * sizeof(*wait->holders);
}

struct sf_wait *sf_wait_copy(const struct sf_wait *wait)
{
	void *copy = wait ? malloc(sf_wait_size(wait)) : NULL;

	return copy ? memcpy(copy, wait, sf_wait_size(wait)) : NULL;
}

const struct sf_holder *sf_wait_culprit(const struct sf_wait *wait)
{
	for (size_t i = wait ? wait->n : 0; i--;)
		if (wait->holders[i].diagnosis.cause != &sf_cause_other || wait->holders[i].diagnosis.module[0])
			return &wait->holders[i];
	return NULL;
}

bool sf_wait_stays_in_job(const struct sf_wait *wait, uint32_t job)
{
	for (size_t i = 0; wait && i < wait->n; i++)
		if (wait->holders[i].job_id != job)
			return false;
	return true;
}

const struct sf_where *sf_wait_place(const struct sf_wait *wait)
{
	static const struct sf_where unknown;
	const struct sf_holder *culprit = sf_wait_culprit(wait);

	return culprit ? &culprit->where : wait ? &wait->where : &unknown;
}

void sf_wait_correct(const struct sf_wait *wait, struct sf_diagnosis *diagnosis)
{
	const struct sf_holder *culprit = sf_wait_culprit(wait);
	struct sf_diagnosis own = *diagnosis;

	if (!culprit) {
		if (wait && !wait->n)
			sf_diagnosis_correct(&wait->where, diagnosis);
		return;
	}
	*diagnosis = culprit->diagnosis;
	memcpy(diagnosis->frame, own.frame, sizeof(own.frame));
}
