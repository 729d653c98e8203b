/* For a process that goes on in the background: it keeps neither a terminal nor anyone's pipes. */
#pragma once

/* Starts a session, and closes what traza inherited, but for the standard streams and @keep. */
void traza_detach_session(int keep);
/* Puts /dev/null in place of the standard streams. */
void traza_detach_stdio(void);
