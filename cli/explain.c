/* stepfence explain */
#include "cli/cli.h"

#include "lib/pasted/saved_text.h"

static int run(const struct sf_call *call)
{
	const char *path = call->count && strcmp(call->operands[0], "-") != 0 ? call->operands[0] : NULL;
	const char *origin = path ? path : "the input";
	SF_AUTO(sf_evidence_free) struct sf_evidence evidence = { 0 };
	struct sf_err err;
	FILE *in = path ? fopen(path, "re") : stdin;

	if (!in)
		return sf_call_fail("cannot read %s: %m", path);
	if (!path && isatty(STDIN_FILENO))
		fputs("Paste the stacks, and end with Ctrl-D.\n", stderr);

	int status = sf_saved_text_read(in, &evidence, &err);

	fclose(in);
	if (status < 0)
		return sf_call_fail("cannot read %s: %s", origin, err.text);
	if (!evidence.taken)
		return sf_call_fail("no kernel stack in %s: no line has a frame such as io_schedule+0x22/0x120, "
				    "a WCHAN from ps, or a log message about a hang",
				    origin);
	sf_print_evidence(call, &evidence);
	return SF_EXIT_OK;
}

const struct sf_command sf_command_explain = {
	.name = "explain",
	.operands = "[FILE]",
	.summary = "Name the cause of a hang from saved text, in FILE or on standard input.\n"
		   "Reads kernel stacks under any log prefix, crash's bt, ps with a WCHAN column, and log lines from\n"
		   "network filesystem clients, drivers and slurmd.",
	.most = 1,
	.run = run,
	.options = { { "stacks", NULL, "show every group's whole stack" } },
};
