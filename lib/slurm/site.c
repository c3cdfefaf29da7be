/* What slurm.conf says. */
#include "lib/base/child.h"
#include "lib/slurm/cluster.h"
#include "lib/slurm/libslurm.h"

struct site_call {
	const struct sf_slurm *slurm;
	struct sf_slurm_site site;
};

int64_t sf_slurm_poll_interval(const char *frequency)
{
	const char *task = strcasestr(frequency, "task=");

	if (task)
		return strtoll(task + strlen("task="), NULL, 10);
	return *frequency >= '0' && *frequency <= '9' ? strtoll(frequency, NULL, 10) : 30;
}

/* Whether power saving leaves the node alone while it is down and drained. "NODES:COUNT" exempts no one node. */
static bool is_exempt(const slurm_conf_t *conf, const char *node)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
	if (strcasestr(or_empty(conf->suspend_exc_states), "drain") ||
	    strcasestr(or_empty(conf->suspend_exc_states), "down"))
		return true;
#endif
	return conf->suspend_exc_nodes && !strchr(conf->suspend_exc_nodes, ':') &&
	       sf_libslurm_lists(conf->suspend_exc_nodes, node) == SF_YES;
}

static void name_log(const slurm_conf_t *conf, const char *node, char path[SF_PATH])
{
	SF_FREE struct sf_buf name = { 0 };
	char host[SF_NAME] = "";
	/* The highest bit is a flag for stderr. */
	int format = conf->log_fmt & INT16_MAX;

	if (format == LOG_FMT_CLOCK || format == LOG_FMT_SHORT || format == LOG_FMT_THREAD_ID ||
	    sf_starts(or_empty(conf->slurmd_logfile), "/dev/"))
		return;
	gethostname(host, sizeof(host) - 1);
	*strchrnul(host, '.') = '\0';
	for (const char *at = or_empty(conf->slurmd_logfile); *at; at++) {
		if (sf_starts(at, "%n") || sf_starts(at, "%h"))
			sf_buf_printf(&name, "%s", *++at == 'n' ? node : host);
		else
			sf_buf_add(&name, at, 1);
	}
	sf_format(path, SF_PATH, "%s", sf_buf_text(&name));
}

static int read_site(void *data, struct sf_err *err)
{
	struct site_call *call = data;
	struct sf_slurm_site *site = &call->site;

	if (sf_slurm_start(call->slurm->config, err) < 0)
		return -1;

	const slurm_conf_t *conf = &LIBSLURM(slurm_conf);

	site->contain = conf->prolog_flags & PROLOG_FLAG_CONTAIN;
	site->private_jobs = conf->private_data & PRIVATE_DATA_JOBS;
	site->kill_wait = conf->kill_wait;
	site->unkillable_timeout = conf->unkillable_timeout;
	site->message_timeout = conf->msg_timeout;
	site->return_to_service = conf->ret2service;
	site->resume_timeout = conf->resume_timeout;
	SF_SET(site->reboot_program, "%s", or_empty(conf->reboot_program));
	SF_SET(site->path, "%s", or_empty(conf->slurm_conf));
	SF_SET(site->hook, "%s", or_empty(conf->unkillable_program));
	SF_SET(site->plugstack, "%s", or_empty(conf->plugstack));
	SF_SET(site->plugin_dir, "%s", or_empty(conf->plugindir));
	SF_SET(site->spool, "%s", or_empty(conf->slurmd_spooldir));
	*strchrnul(site->spool, '%') = '\0';
	SF_SET(site->proctrack, "%s", or_empty(conf->proctrack_type));
	SF_SET(site->gather_type, "%s",
	       conf->job_acct_gather_type ? conf->job_acct_gather_type : "jobacct_gather/none");
	SF_SET(site->gather_params, "%s", or_empty(conf->job_acct_gather_params));
	SF_SET(site->gather_frequency, "%s", or_empty(conf->job_acct_gather_freq));
	site->has_scripts = conf->prolog || conf->epilog;
#ifdef PROLOG_FLAG_RUN_IN_JOB
	site->epilog_in_job = conf->prolog_flags & PROLOG_FLAG_RUN_IN_JOB;
#endif
	site->powers_down = conf->suspend_program && !is_exempt(conf, or_empty(call->slurm->node));
	site->idles_on_suspend = strcasestr(or_empty(conf->slurmctld_params), "idle_on_node_suspend");
	site->reboots_elsewhere =
		strcasestr(or_empty(conf->slurmctld_params), "reboot_from_controller") ||
		(SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0) && !strchr(site->reboot_program, '/'));
	name_log(conf, or_empty(call->slurm->node), site->slurmd_log);
	site->poll_interval = sf_slurm_poll_interval(site->gather_frequency);
	return 0;
}

int sf_slurm_site(const struct sf_slurm *slurm, struct sf_slurm_site *site, struct sf_err *err)
{
	struct site_call call = { .slurm = slurm };
	int status = sf_libslurm_run(slurm, read_site, &call, sizeof(call), err);

	*site = call.site;
	return status;
}
