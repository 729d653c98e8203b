/* What the recorder, the writer and the reader must agree on in a packet's header. */
#pragma once

#include <stdint.h>

#define TRAZA_PACKET_MAGIC UINT32_C(0xC1FC1FC1)
/* In Traza's own traces: the byte of padding that is set if the thread lost events just before. */
#define TRAZA_GAP_BYTE 33
