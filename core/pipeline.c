/* Overlaps the computing of one chunk with the writing of the last and the reading of the next. */
#include "core/error.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

/* The two semaphores hand the other fields back and forth between the threads. */
typedef struct worker {
    const parhelion_pipeline *pipeline;
    sem_t start, done;
    int64_t chunk; /* negative to end the thread */
    parhelion_status status;
} worker;

static parhelion_status run_stage(const parhelion_pipeline *pipeline, parhelion_stage *stage,
                                  int64_t chunk) {
    if (chunk < 0 || chunk >= pipeline->chunks)
        return PARHELION_OK;
    return stage(pipeline->user, chunk, (int)(chunk % PARHELION_PIPELINE_SLOTS));
}

static void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0 && errno == EINTR) {
    }
}

static void *compute_chunks(void *argument) {
    worker *self = argument;
    for (await(&self->start); self->chunk >= 0; await(&self->start)) {
        self->status = run_stage(self->pipeline, self->pipeline->compute, self->chunk);
        (void)sem_post(&self->done);
    }
    return NULL;
}

static void hand_over(worker *self, int64_t chunk) {
    self->chunk = chunk;
    (void)sem_post(&self->start);
}

static parhelion_status feed(worker *self) {
    const parhelion_pipeline *pipeline = self->pipeline;
    for (int64_t chunk = 0; chunk < pipeline->chunks; chunk++) {
        hand_over(self, chunk);
        parhelion_status status = run_stage(pipeline, pipeline->write, chunk - 1);
        if (status == PARHELION_OK)
            status = run_stage(pipeline, pipeline->read, chunk + 1);
        await(&self->done);
        PH_TRY(status);
        PH_TRY(self->status);
    }
    return PARHELION_OK;
}

static parhelion_status overlap(const parhelion_pipeline *pipeline) {
    worker self = {.pipeline = pipeline};
    (void)sem_init(&self.start, 0, 0);
    (void)sem_init(&self.done, 0, 0);
    pthread_t thread;
    parhelion_status status = PARHELION_ERROR_MEMORY;
    if (pthread_create(&thread, NULL, compute_chunks, &self) == 0) {
        status = feed(&self);
        hand_over(&self, -1);
        (void)pthread_join(thread, NULL);
    }
    (void)sem_destroy(&self.start);
    (void)sem_destroy(&self.done);
    return status;
}

parhelion_status parhelion_pipeline_run(const parhelion_pipeline *pipeline) {
    PH_TRY(run_stage(pipeline, pipeline->read, 0));
    PH_TRY(pipeline->chunks > 1 ? overlap(pipeline) : run_stage(pipeline, pipeline->compute, 0));
    return run_stage(pipeline, pipeline->write, pipeline->chunks - 1);
}
