/* As on NFS, an exclusive flock needs a descriptor that is open for writing. */
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int fd, int operation) {
    if ((operation & 2) && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        errno = EBADF;
        return -1;
    }
    return syscall(SYS_flock, fd, operation);
}
