#include "platform/thread.h"

#include <signal.h>

static void set_thread_name(pthread_t thread, const char *name)
{
#ifdef __linux__
    pthread_setname_np(thread, name);
#else
    (void)thread;
    (void)name;
#endif
}

int thread_start(pthread_t *thread, const char *name, void *(*function)(void *), void *context)
{
    sigset_t all_signals;
    sigset_t previous_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
    const int error_number = pthread_create(thread, NULL, function, context);
    pthread_sigmask(SIG_SETMASK, &previous_mask, NULL);
    if (!error_number)
        set_thread_name(*thread, name);
    return error_number;
}

void latch_init(struct latch *latch)
{
    pthread_mutex_init(&latch->mutex, NULL);
    pthread_cond_init(&latch->condition, NULL);
    latch->is_set = false;
}

void latch_destroy(struct latch *latch)
{
    pthread_cond_destroy(&latch->condition);
    pthread_mutex_destroy(&latch->mutex);
}

void latch_set(struct latch *latch)
{
    pthread_mutex_lock(&latch->mutex);
    latch->is_set = true;
    pthread_cond_broadcast(&latch->condition);
    pthread_mutex_unlock(&latch->mutex);
}

bool latch_wait(struct latch *latch, nanos timeout)
{
    const nanos end_time = clock_read(CLOCK_REALTIME) + timeout;
    const struct timespec deadline = {.tv_sec = end_time / SECOND, .tv_nsec = end_time % SECOND};
    pthread_mutex_lock(&latch->mutex);
    while (!latch->is_set &&
           pthread_cond_timedwait(&latch->condition, &latch->mutex, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&latch->mutex);
    return latch->is_set;
}
