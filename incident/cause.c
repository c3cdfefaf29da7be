#include "incident/cause.h"

static const struct sf_cause causes[] = {
	{ "other", "UNK", "the kernel", "Read the stacks below and the kernel log. If nothing moves, reboot." },
	{ "slurmstepd", "STP", "slurmstepd", "Read slurmd's log for this step." },
	{ "epilog", "EPI", "the epilog", "Look at the epilog's processes below." },
};

const struct sf_cause *sf_cause_named(const char *name)
{
	for (size_t i = 0; i < SF_LEN(causes); i++)
		if (strcmp(causes[i].name, name) == 0)
			return &causes[i];
	return &causes[0];
}

void sf_diagnose(const struct sf_stack *stack, const char *wchan, struct sf_diagnosis *diagnosis)
{
	(void)stack;
	(void)wchan;
	*diagnosis = (struct sf_diagnosis){ .cause = sf_cause_named("other") };
}

void sf_diagnosis_store(const struct sf_diagnosis *diagnosis, json_object *object)
{
	sf_json_add_text(object, "cause", "%s", diagnosis->cause->name);
}

bool sf_is_scheduler_frame(const char *symbol)
{
	return sf_list_has("__switch_to __switch_to_asm __schedule schedule context_switch io_schedule "
			   "schedule_timeout io_schedule_timeout schedule_preempt_disabled",
			   ' ', symbol);
}
