/* The HDF5 library aborts or crashes on some damaged files. Among thousands of inputs, the user must learn which. */
#ifndef SF_CLI_CRASH_H
#define SF_CLI_CRASH_H

/* From now on, a crash while an input is being read ends the process with status 1 and a message that names it. Any
 * other crash takes its usual course. */
void sf_name_input_on_crash(void);

#endif
