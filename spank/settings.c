/* The settings as the plugin sees them. Configless Slurm ships plugstack.conf and not our file, so keys may stand
 * there. */
#include "spank/plugin.h"

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

void sf_settings_load(struct sf_config *config, int argc, char **argv)
{
	const char *slurm_conf = getenv("SLURM_CONF");
	SF_FREE struct sf_buf line = { 0 };

	for (int i = 0; i < argc; i++)
		sf_buf_printf(&line, "%s ", argv[i]);
	sf_config_defaults(config);
	sf_config_read(config, sf_roots.config, false, sf_config_log_complaint);
	sf_config_parse(config, line.data, line.length, "plugstack.conf", SF_FROM_PLUGSTACK, sf_config_log_complaint);
	/* Callers write to the same folder next, and report what is wrong with it. */
	sf_publish("plugstack", sf_buf_text(&line), NULL);
	if (slurm_conf)
		sf_publish("slurm_conf", slurm_conf, NULL);
}
