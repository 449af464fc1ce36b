/* Another preloaded library. Its RTLD_NEXT must go on meaning "after this library". */
#include <dlfcn.h>
#include <unistd.h>

uid_t getuid(void)
{
    uid_t (*next)(void) = (uid_t(*)(void))dlsym(RTLD_NEXT, "getuid");
    return next == getuid ? 0 : next() + 1234;
}
