/* A library that is only a name. Whoever asks for it gets the stand-in, which it needs for this. */
extern int lttng_ust_loaded;

__attribute__((used)) static int *const link_to_standin = &lttng_ust_loaded;
