#include "format/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef _WIN32
#include <windows.h>

static int open_ordinary(const char *path, uint64_t *size) {
  wchar_t wide[4096];
  struct _stat64 status;
  errno = ENAMETOOLONG;
  if (!MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, sizeof wide / sizeof *wide)) return -1;
  if (_wstat64(wide, &status) != 0) return -1;
  errno = 0;
  *size = (uint64_t)status.st_size;
  return S_ISREG(status.st_mode) ? _wopen(wide, O_RDONLY | O_BINARY | O_NOINHERIT) : -1;
}

static ssize_t read_at(int descriptor, void *bytes, size_t size, uint64_t offset) {
  if (_lseeki64(descriptor, (int64_t)offset, SEEK_SET) < 0) return -1;
  return read(descriptor, bytes, (unsigned)size);
}
#else
/* Leaves errno 0 for a folder, device or pipe. Opening a pipe could wait for ever. */
static int open_ordinary(const char *path, uint64_t *size) {
  struct stat status;
  if (stat(path, &status) != 0) return -1;
  errno = 0;
  *size = (uint64_t)status.st_size;
  return S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
}

static ssize_t read_at(int descriptor, void *bytes, size_t size, uint64_t offset) {
  return pread(descriptor, bytes, size, (off_t)offset);
}
#endif

bool knn_input_open(knn_context *ctx, knn_input *input, const char *path) {
  input->descriptor = open_ordinary(path, &input->size);
  return input->descriptor >= 0 ||
         knn_fail(ctx, KNN_INVALID, "%s", errno ? strerror(errno) : "not an ordinary file");
}

bool knn_input_read(knn_context *ctx, const knn_input *input, uint64_t offset, void *bytes,
                    size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t got = read_at(input->descriptor, (uint8_t *)bytes + done, size - done, offset + done);
    if (got > 0)
      done += (size_t)got;
    else if (got == 0 || errno != EINTR)
      return knn_fail(ctx, KNN_INVALID, "%s",
                      got ? strerror(errno) : "the file was truncated while being read");
  }
  return true;
}

void knn_input_close(knn_input *input) {
  if (input->descriptor >= 0) close(input->descriptor);
  input->descriptor = -1;
}
