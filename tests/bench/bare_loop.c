/* The least that a capture could do: read stat, wchan and stack of each thread of the processes listed in a file. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static const char *const names[] = { "stat", "wchan", "stack" };
	FILE *list = argc == 2 ? fopen(argv[1], "r") : NULL;
	char pid[32], path[512], text[8192];
	int failures = !list;

	while (list && fgets(pid, sizeof(pid), list)) {
		pid[strcspn(pid, "\n")] = '\0';
		snprintf(path, sizeof(path), "/proc/%s/task", pid);

		DIR *threads = opendir(path);

		for (struct dirent *thread; threads && (thread = readdir(threads));) {
			if (thread->d_name[0] == '.')
				continue;

			int folder = openat(dirfd(threads), thread->d_name, O_PATH | O_DIRECTORY);

			for (size_t i = 0; i < 3; i++) {
				int fd = openat(folder, names[i], O_RDONLY);

				failures += read(fd, text, sizeof(text)) < 0;
				close(fd);
			}
			close(folder);
		}
		if (threads)
			closedir(threads);
	}
	return failures > 0;
}
