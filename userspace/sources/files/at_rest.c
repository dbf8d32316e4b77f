#include "sources/files/at_rest.h"

#include <fcntl.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

/* File times move in ticks of up to this, so a younger file can change and look the same. */
#define TIME_TICK_MS 20
/* How long a file must rest when we cannot tell whether it is open for writing, and when it is. */
#define UNKNOWN_WRITER_REST_MS 100
#define OPEN_WRITER_REST_MS 10000
#define PEEKED_BYTES 512

bool same_version(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       timespec_ns(a->st_ctim) == timespec_ns(b->st_ctim) &&
	       timespec_ns(a->st_mtim) == timespec_ns(b->st_mtim);
}

/* A time in the future wraps around to a great age. */
static uint64_t age_ms(const struct stat *status)
{
	return (clock_read_ns(CLOCK_REALTIME) - timespec_ns(status->st_ctim)) / NS_PER_MS;
}

bool may_change_unseen(const struct stat *status)
{
	return age_ms(status) <= TIME_TICK_MS;
}

/*
 * Half a file often parses, and would deny the other half. The kernel refuses a read lease while
 * anyone has the file open for writing.
 */
static bool is_being_written(int fd, const struct stat *status, bool *has_writer)
{
	*has_writer = false;
	if (!fcntl(fd, F_SETLEASE, F_RDLCK)) {
		fcntl(fd, F_SETLEASE, F_UNLCK);
		return false;
	}
	*has_writer = errno == EAGAIN;
	return age_ms(status) < (*has_writer ? OPEN_WRITER_REST_MS : UNKNOWN_WRITER_REST_MS);
}

int read_at_rest(const char *path, struct stat *status, byte_vector *bytes, bool *has_writer,
		 struct error *error)
{
	int err = -EAGAIN, fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat after;

	if (fd < 0)
		return errno == ENOENT ? -EAGAIN : error_system(error, errno, "cannot open it");
	if (!fstat(fd, status) && !is_being_written(fd, status, has_writer)) {
		err = bytes ? file_read_fd(fd, RECORD_FILE_MAX, bytes, error) : 0;
		if (fstat(fd, &after) || !same_version(status, &after) ||
		    is_being_written(fd, &after, has_writer))
			err = -EAGAIN;
	}
	close(fd);
	return err;
}

byte_vector file_peek(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	byte_vector start = { 0 };
	ssize_t size = read(fd, vector_reserve(&start, PEEKED_BYTES), PEEKED_BYTES);

	start.count = size > 0 ? (size_t)size : 0;
	return start;
}

bool file_is_binary(const char *path)
{
	AUTO_VECTOR byte_vector start = file_peek(path);
	struct error ignored;

	return memchr(start.items, 0, start.count) && text_normalize(&start, &ignored);
}
