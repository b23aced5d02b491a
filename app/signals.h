#ifndef PARHELION_APP_SIGNALS_H
#define PARHELION_APP_SIGNALS_H

/* From now on, a signal that ends the program first removes the file that is being written. */
void signals_install(void);

#endif
