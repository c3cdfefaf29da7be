/* Copies docs/causes.md from standard input, with the rows of its table of causes made afresh from the descriptors. */
#include "lib/causes/cause.h"

int main(void)
{
	bool in_table = false;
	char line[4096];

	while (fgets(line, sizeof(line), stdin)) {
		in_table = in_table && line[0] == '|';
		if (!in_table)
			fputs(line, stdout);
		if (!sf_starts(line, "| tag | cause |"))
			continue;
		in_table = true;
		puts("|---|---|---|---|");
		SF_EACH_CAUSE(cause)
			printf("| `%s` | `%s` | %s | %s |\n", cause->tag, cause->name, cause->place, cause->advice);
	}
	return 0;
}
