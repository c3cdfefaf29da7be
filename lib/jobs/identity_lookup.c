/* Finding out what Slurm has not told the plugin of a job. The name service and slurmctld can both hang. */
#include "lib/jobs/identity.h"

#include "lib/base/child.h"
#include "lib/config/copies.h"
#include "lib/slurm/slurm.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#define MOST_GROUPS 8192
#define FROM_SLURMCTLD (SF_SELECTS(PARTITION) | SF_SELECTS(QOS) | SF_SELECTS(ACCOUNT))

struct naming {
	const struct sf_job_identity *identity;
	const char *wanted; /* the groups that the file names */
	unsigned selectors;
	/* From the child: the names to add, with commas between them. */
	char user[SF_PATH], groups[SF_CONFIG_BYTES];
};

/* "Not found" leaves errno at 0, or at one of these. */
static bool service_failed(void)
{
	return errno && errno != ENOENT && errno != ESRCH;
}

/* Only the groups that the file names are looked up, since a user can be in hundreds. */
static int name_groups(const struct naming *naming, const struct passwd *user, bool user_exists, struct sf_buf *found,
		       struct sf_err *err)
{
	static gid_t gids[MOST_GROUPS];
	const char *given = sf_buf_text(&naming->identity->names[SF_SELECTOR_GROUP]);
	SF_FREE struct sf_buf own = { 0 };
	SF_FREE char *wanted = strdup(naming->wanted);
	int count = MOST_GROUPS;

	/* Slurm gives the plugin a job's groups. For "stepfence config", they are the user's. */
	sf_buf_printf(&own, "%s", given);
	if (!*given && user && getgrouplist(user->pw_name, user->pw_gid, gids, &count) >= 0)
		for (int i = 0; i < count; i++)
			sf_buf_printf(&own, "%s%u", i ? "," : "", gids[i]);
	sf_buf_printf(found, "%s", *given ? "" : sf_buf_text(&own));
	for (char *rest = wanted, *name; (name = strsep(&rest, ","));) {
		char number[16];

		errno = 0;

		const struct group *group = *(name += strspn(name, " ")) ? getgrnam(name) : NULL;

		if (!group && service_failed())
			return sf_fail(err, "cannot look up the group %s: %m", name);
		/* A name service that is out of reach can answer "not found". Only the user's entry would rule that
		 * out. */
		if (!group && !user && user_exists && name[strspn(name, "0123456789")])
			return sf_fail(err, "the name service knows neither the job's user nor the group %s", name);
		if (group && SF_SET(number, "%u", group->gr_gid) && sf_list_has(sf_buf_text(&own), ',', number))
			sf_buf_printf(found, ",%s", name);
		else if (group && sf_list_has(given, ',', name))
			sf_buf_printf(found, ",%s", number);
	}
	return 0;
}

static int find_names(void *data, struct sf_err *err)
{
	struct naming *naming = data;
	SF_FREE char *first = strdup(sf_buf_text(&naming->identity->names[SF_SELECTOR_USER]));
	SF_FREE struct sf_buf groups = { 0 };
	int64_t uid;

	if (!first)
		return sf_fail(err, "no memory");
	*strchrnul(first, ',') = '\0';
	errno = 0;

	const struct passwd *user = sf_parse_count(first, UINT32_MAX, &uid) ? getpwuid((uid_t)uid) : getpwnam(first);

	if (!user && *first && service_failed())
		return sf_fail(err, "cannot look up the user %s: %m", first);

	/* A uid comes from a job, whose user exists. So the name service must be out of reach if it has no entry. */
	bool user_exists = *first && !first[strspn(first, "0123456789")];

	if (!user && user_exists &&
	    ((naming->selectors & SF_SELECTS(USER)) || !naming->identity->names[SF_SELECTOR_GROUP].length))
		return sf_fail(err, "the name service does not know the uid %s", first);
	if (user)
		SF_SET(naming->user, "%u,%s", user->pw_uid, user->pw_name);
	if ((naming->selectors & SF_SELECTS(GROUP)) && name_groups(naming, user, user_exists, &groups, err) < 0)
		return -1;
	SF_SET(naming->groups, "%s", sf_buf_text(&groups));
	return 0;
}

static void add_names(struct sf_job_identity *identity, enum sf_selector selector, char *names)
{
	for (char *name; (name = strsep(&names, ","));)
		if (*name)
			sf_identity_add(identity, selector, name);
	identity->complete |= 1U << selector;
}

static int ask_name_service(struct sf_job_identity *identity, unsigned selectors, const char *groups, double deadline,
			    struct sf_err *err)
{
	SF_FREE struct naming *naming = calloc(1, sizeof(*naming));

	if (!naming)
		return sf_fail(err, "no memory");
	naming->identity = identity;
	naming->wanted = groups;
	naming->selectors = selectors;
	if (sf_child_run(SF_POOL_NAMES, SF_MAX(deadline - sf_now(), 0), find_names, naming, sizeof(*naming), err) < 0)
		return -1;
	if (identity->names[SF_SELECTOR_USER].length)
		add_names(identity, SF_SELECTOR_USER, naming->user);
	if (selectors & SF_SELECTS(GROUP))
		add_names(identity, SF_SELECTOR_GROUP, naming->groups);
	return 0;
}

static int ask_slurmctld(uint32_t job, const struct sf_config *config, double deadline,
			 struct sf_job_identity *identity, struct sf_err *err)
{
	struct sf_slurm_owner owner;
	char uid[16];

	if (sf_slurm_owner(&(struct sf_slurm){ .config = config, .deadline = deadline }, job, &owner, err) < 0)
		return -1;

	const char *const names[] = { [SF_SELECTOR_PARTITION] = owner.partition,
				      [SF_SELECTOR_QOS] = owner.qos,
				      [SF_SELECTOR_ACCOUNT] = owner.account };

	for (enum sf_selector selector = 0; selector < SF_LEN(names); selector++)
		if (!(identity->complete & 1U << selector))
			sf_identity_set(identity, selector, names[selector]);
	if (!identity->names[SF_SELECTOR_USER].length && SF_SET(uid, "%u", owner.uid))
		sf_identity_add(identity, SF_SELECTOR_USER, uid);
	return 0;
}

int sf_identity_look_up(uint32_t job, double seconds, sf_config_locator *locate, struct sf_job_identity *identity,
			struct sf_config *config, struct sf_err *err)
{
	SF_FREE struct sf_buf groups = { 0 };
	double deadline = sf_now() + seconds;
	const struct sf_config_query query = { .identity = identity, .locate = locate };
	int status = 0;

	sf_config_load(config,
		       &(struct sf_config_query){ .identity = identity, .group_names = &groups, .locate = locate });
	if (job && ((config->undecided & FROM_SLURMCTLD) || !identity->names[SF_SELECTOR_USER].length)) {
		status = ask_slurmctld(job, config, deadline, identity, err);
		sf_config_load(config, &query);
	}
	if (status == 0 && (config->undecided & (SF_SELECTS(USER) | SF_SELECTS(GROUP))) &&
	    (identity->names[SF_SELECTOR_USER].length || identity->names[SF_SELECTOR_GROUP].length)) {
		status = ask_name_service(identity, config->undecided, sf_buf_text(&groups), deadline, err);
		sf_config_load(config, &query);
	}
	return status;
}

int sf_identity_look_up_entry(const char *entry, double seconds, struct sf_config *config, struct sf_err *err)
{
	SF_AUTO(sf_identity_free) struct sf_job_identity identity = { 0 };

	sf_identity_load(entry, &identity);

	int status = sf_identity_look_up(sf_job_entry_id(entry), seconds, sf_config_copy_of, &identity, config, err);

	return sf_identity_save(entry, &identity, status < 0 ? NULL : err) < 0 ? -1 : status;
}
