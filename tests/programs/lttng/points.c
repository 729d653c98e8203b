#define LTTNG_UST_TRACEPOINT_DEFINE
#include "provider.h"
