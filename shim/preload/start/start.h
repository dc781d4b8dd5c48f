/* The start of the shim in a process: the one place that knows all of its parts. */
#ifndef STALLTRACE_START_H
#define STALLTRACE_START_H

/* Runs once, as a constructor or from a wrapper that is called before that. Keeps errno. */
void st_init(void);

#endif
