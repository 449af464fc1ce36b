#include "shim/session/say.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_LINE = 1024 };

/* Returns 0 or an errno. The raw call is no cancellation point, as write() is. */
static int write_all(const char *text, size_t size)
{
    while (size > 0) {
        long written = syscall(SYS_write, STDERR_FILENO, text, size);
        if (written < 0 && errno != EINTR)
            return errno;
        text += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    return 0;
}

void say_verbatim(const char *text, size_t size)
{
    /* Our write to a closed pipe, or to a file at its size limit, must not kill the program. */
    int program_errno = errno;
    sigset_t fatal;
    sigset_t earlier;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &earlier);
    int error = write_all(text, size);
    if (error == EPIPE || error == EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    errno = program_errno;
}

void say(const char *format, ...)
{
    char line[MAX_LINE] = "gpusync: ";
    size_t length = strlen(line);
    va_list args;
    va_start(args, format);
    vsnprintf(line + length, sizeof line - length, format, args);
    va_end(args);
    for (; line[length]; length++) {
        if ((unsigned char)line[length] < ' ')
            line[length] = '?';
    }
    line[length] = '\n';
    say_verbatim(line, length + 1);
}
