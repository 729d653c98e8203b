/* A library with an event. With PLUGIN, it is the one that is loaded later. */
#include <traza.h>

void library_send(int size);

void library_send(int size)
{
#ifdef PLUGIN
	traza_event(plugin, send, size);
#else
	traza_event(net, send, size); /* send */
#endif
}
