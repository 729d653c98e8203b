/* Which locks were asked for while which others were held. Only where order is watched. */
#pragma once

#include "preload/directory.h"

/*
 * Before a thread asks for a lock, so that an edge is there even if it never returns. A call that
 * cannot @block makes no edge. Returns the thread's stack.
 */
uint32_t traza_order_ask(const struct traza_object *object, enum traza_lock_mode mode, bool block);
