/* As on a Windows drive under WSL, a folder cannot be renamed while it or a file in it is open. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int rename(const char *from, const char *to) {
    struct stat found;
    size_t length = strlen(from);
    for (int fd = 0; fd < 1024 && stat(from, &found) == 0 && S_ISDIR(found.st_mode); fd++) {
        char link[64], path[PATH_MAX] = {0};
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        if (readlink(link, path, sizeof path - 1) > 0 && strncmp(path, from, length) == 0 &&
            (path[length] == '/' || path[length] == 0)) {
            errno = EACCES;
            return -1;
        }
    }
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
