#include "platform/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#ifdef __linux__

enum { PIPE_BUFFER_SIZE = 1 << 20 }; /* the default of /proc/sys/fs/pipe-max-size */

void file_advise_sequential_read(int descriptor)
{
    if (fcntl(descriptor, F_SETPIPE_SZ, PIPE_BUFFER_SIZE) < 0)
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
}

int file_open_unnamed(const char *directory)
{
    return open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

bool file_reserve_space(int descriptor, off_t size)
{
    return fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, size) == 0 ||
           (errno != ENOSPC && errno != EDQUOT);
}

#else

void file_advise_sequential_read(int descriptor)
{
    (void)descriptor;
}

int file_open_unnamed(const char *directory)
{
    (void)directory;
    return -1;
}

bool file_reserve_space(int descriptor, off_t size)
{
    (void)descriptor;
    (void)size;
    return true;
}

#endif
