executable('cache', 'cache.c', dependencies: [libtraza_dep, threads])
