#include "options.h"

#include "image.h"

#include <ctype.h>
#include <string.h>

/* Enough for a multigrid preconditioner to have levels, and so to ask for their options. */
enum { TRIAL_SIDE = 32 };

static const char blanks[] = " \t\r\n";

/* A value in quotes may hold blanks. */
static size_t word_length(const char *word) {
    const char *closing_quote = word[0] == '"' ? strchr(word + 1, '"') : NULL;
    return closing_quote ? (size_t)(closing_quote - word) + 1 : strcspn(word, blanks);
}

static PetscErrorCode refuse_stray_words(const char *words) {
    bool follows_name = false;
    for (words += strspn(words, blanks); *words; words += strspn(words, blanks)) {
        size_t length = word_length(words);
        bool is_name = words[0] == '-' && isalpha((unsigned char)words[1]);
        PetscCheck(is_name || follows_name, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
                   "'%.*s' is neither an option, such as -pc_type, nor the value of one",
                   (int)length, words);
        follows_name = is_name;
        words += length;
    }
    return 0;
}

/* PETSc looks for -log_view only as it starts, which is before these options are set. */
static PetscErrorCode begin_log_if_asked(void) {
    PetscBool asked = PETSC_FALSE;
    PetscCall(PetscOptionsHasName(NULL, NULL, "-log_view", &asked));
    return asked ? PetscLogDefaultBegin() : 0;
}

static PetscErrorCode solve_trial_system(void) {
    double zero = 0;
    parhelion_image_options options = {
        .weight_x = 1, .weight_y = 1, .gradient_x = 1, .smoothness = 1};
    parhelion_image_arrays arrays = {.x = {.data = &zero,
                                           .type = PARHELION_FLOAT64,
                                           .axes = 2,
                                           .shape = {TRIAL_SIDE, TRIAL_SIDE}}};
    reference_outcome ignored = {0};
    return image_compare(&options, &arrays, &ignored);
}

static PetscErrorCode refuse_unused_options(void) {
    PetscInt count = 0;
    char **names = NULL;
    char **values = NULL;
    PetscCall(PetscOptionsLeftGet(NULL, &count, &names, &values));
    const char *unused = count > 0 ? names[0] : NULL;
    PetscCall(PetscOptionsLeftRestore(NULL, &count, &names, &values));
    PetscCheck(!unused, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
               "the option -%s is misspelt, or does not apply to the chosen solver", unused);
    return 0;
}

static PetscErrorCode set_and_try(const char *words) {
    PetscCall(refuse_stray_words(words));
    PetscCall(PetscOptionsInsertString(NULL, words));
    PetscCall(begin_log_if_asked());
    PetscCall(solve_trial_system());
    return refuse_unused_options();
}

PetscErrorCode options_apply(const char *words) {
    /* Drops whatever came from the environment, so that the job alone decides the solver. */
    PetscCall(PetscOptionsClear(NULL));
    PetscErrorCode error = words ? set_and_try(words) : 0;
    /* PETSc would complain a second time as it ends. */
    if (error)
        PetscCall(PetscOptionsClear(NULL));
    return error;
}
