executable('cache', 'cache.c', dependencies: [libtraza_dep, threads])
executable('shop', 'shop.c', dependencies: [libtraza_dep, threads])
