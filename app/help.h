/* What the program says about itself, on standard output. */
#ifndef PARHELION_APP_HELP_H
#define PARHELION_APP_HELP_H

#include "app/job.h"

void help_overview(void);
void help_task(const task *chosen);
/* The reference page of every key: docs/keys.md. */
void help_markdown(void);
/* As YAML. */
void help_version(void);

#endif
