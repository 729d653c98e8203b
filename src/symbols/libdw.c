#include "symbols/libdw.h"

#include <dlfcn.h>
#include <pthread.h>

#define LIBRARY "libdw.so.1"

struct traza_libdw libdw;
static bool loaded;

static void load_library(void)
{
	void *handle = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);

#define RESOLVE(name) &&(libdw.name = (__typeof__(name) *)dlsym(handle, #name))
	loaded = handle TRAZA_LIBDW_FUNCTIONS(RESOLVE);
}

bool traza_libdw_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_library);
	return loaded;
}
