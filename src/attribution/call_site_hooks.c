#include "attribution/call_site_hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attribution/call_site_source.h"
#include "base/arena.h"
#include "base/memory.h"
#include "hooks/directory.h"
#include "platform/file.h"
#include "platform/helper_process.h"
#include "platform/privileges.h"
#include "platform/thread.h"

static const unsigned char python_loader[] = {
#include "hooks/python/sitecustomize.py.bytes"
};
static const unsigned char python_hook[] = {
#include "hooks/python/respscope_hook.py.bytes"
};
static const unsigned char node_hook[] = {
#include "hooks/node/respscope.cjs.bytes"
};
static const unsigned char ruby_hook[] = {
#include "hooks/ruby/respscope.rb.bytes"
};

static const struct hook_file {
    const char *directory, *name;
    const unsigned char *source;
    const char *variable; /* NULL for a file that another one loads */
    const char *option;   /* precedes the file's path; NULL if the variable lists directories */
} hook_files[] = {
    {"python", "sitecustomize.py", python_loader, "PYTHONPATH", NULL},
    {"python", "respscope_hook.py", python_hook, NULL, NULL},
    {"node", "respscope.cjs", node_hook, "NODE_OPTIONS", "--require="},
    {"ruby", "respscope.rb", ruby_hook, "RUBYOPT", "-r"},
};

/* The thread polls instead of blocking on the FIFO, so that a hook's write wakes nobody. The buffer
 * of the FIFO holds several times what a program can record in this interval. */
#define READ_INTERVAL (5 * MILLISECOND)
enum { READ_SIZE = 64 * 1024, MAX_READS_PER_CALL = 32, MAX_OPEN_DIRECTORIES = 4 };
enum { FILE_MODE = 0644, DIRECTORY_MODE = 0755, FIFO_MODE = 0600 };

/* The variables cannot quote these. */
#define SEPARATOR_CHARACTERS " \t\n:\"\\"

struct call_site_hooks {
    char *directory;
    struct helper_process cleaner;
    int fifo_descriptor;
    struct error error; /* why the hooks are not injected, or empty */
    pthread_mutex_t mutex;
    struct call_site_join *join;
    pthread_t thread;
    bool has_thread;
    struct latch stop_requested;
    struct arena arena;
    uint8_t buffer[READ_SIZE];
};

/* Returns the nearest directory with a .git entry, or else the working directory. */
static const char *find_project_root(struct arena *arena)
{
    char working_directory[PATH_MAX];
    if (!getcwd(working_directory, sizeof working_directory))
        return "/";
    char *root = arena_copy_string(arena, working_directory);
    for (char *slash; (slash = strrchr(root, '/')); *slash = '\0')
        if (access(arena_printf(arena, "%s/.git", root), F_OK) == 0)
            return root;
    return arena_copy_string(arena, working_directory);
}

/* Returns whether `path` has the content `source`, and every user can read it. */
static bool is_installed(const char *path, const char *source, struct arena *arena)
{
    struct source_text_cache cache = {0};
    bool is_usable = !strpbrk(path, SEPARATOR_CHARACTERS) &&
                     bytes_equal(source_text_read_file(&cache, path), bytes_from_string(source));
    source_text_free_cache(&cache);
    char *prefix = arena_copy_string(arena, path);
    for (char *slash; is_usable && (slash = strrchr(prefix, '/')); *slash = '\0') {
        struct stat status;
        is_usable =
            stat(prefix, &status) == 0 && status.st_mode & S_IROTH && !(status.st_mode & S_IWOTH);
    }
    return is_usable;
}

static bool write_file(const char *path, const char *content)
{
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (descriptor < 0)
        return false;
    const bool is_written = write(descriptor, content, strlen(content)) == (ssize_t)strlen(content);
    return close(descriptor) == 0 && is_written;
}

static bool are_all_installed(struct arena *arena)
{
    for (const struct hook_file *file = hook_files; file < hook_files + COUNT_OF(hook_files);
         file++)
        if (!is_installed(
                arena_printf(arena, "%s/%s/%s", HOOKS_DIRECTORY, file->directory, file->name),
                (const char *)file->source, arena))
            return false;
    return true;
}

/* Puts `file`, which is in `directory`, before the current value of its variable. */
static void add_to_environment(const struct hook_file *file, const char *directory,
                               struct arena *arena)
{
    const char *value = file->option
                            ? arena_printf(arena, "%s%s/%s", file->option, directory, file->name)
                            : directory;
    const char *previous = getenv(file->variable);
    if (previous && *previous)
        value = arena_printf(arena, "%s%s%s", value, file->option ? " " : ":", previous);
    setenv(file->variable, value, 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status;
    (void)type;
    (void)position;
    remove(path);
    return 0;
}

/* Runs in a helper process, so that even a SIGKILL of respscope leaves no file behind. */
static void remove_directory_at_end(void *directory, int socket)
{
    /* The invoker can change the directory, so root must not traverse it. */
    if (privileges_switch_to_invoker() && recv(socket, &(char){0}, 1, 0) <= 0)
        nftw(directory, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}

/* Other users can read the directory, since the command may switch to one and start Node.js. */
static bool inject_hooks(struct call_site_hooks *hooks)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || *parent != '/' || strpbrk(parent, SEPARATOR_CHARACTERS))
        parent = "/tmp";
    hooks->directory = mkdtemp(arena_printf(&hooks->arena, "%s/respscope-XXXXXX", parent));
    if (!hooks->directory)
        return error_set(&hooks->error, "cannot create a directory in %s: %s", parent,
                         strerror(errno));
    if (!helper_process_start(&hooks->cleaner, "respscope-clean",
                              1ULL << CAP_SETUID | 1ULL << CAP_SETGID, remove_directory_at_end,
                              hooks->directory, &hooks->error)) {
        rmdir(hooks->directory);
        return false;
    }
    const char *fifo_path = arena_printf(&hooks->arena, "%s/records", hooks->directory);
    /* The installed files are preferred, because a process that outlives `run` may need them. */
    const bool uses_installed = are_all_installed(&hooks->arena);
    bool succeeded = mkfifo(fifo_path, FIFO_MODE) == 0;
    for (size_t i = 0; succeeded && !uses_installed && i < COUNT_OF(hook_files); i++)
        succeeded =
            write_file(arena_printf(&hooks->arena, "%s/%s", hooks->directory, hook_files[i].name),
                       (const char *)hook_files[i].source);
    if (succeeded)
        hooks->fifo_descriptor = open(fifo_path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct user_ids owner;
    if (hooks->fifo_descriptor < 0 || chmod(hooks->directory, DIRECTORY_MODE) != 0 ||
        (privileges_get_invoker(&owner) &&
         (fchown(hooks->fifo_descriptor, owner.user, owner.group) != 0 ||
          lchown(hooks->directory, owner.user, owner.group) != 0)))
        return error_set(&hooks->error, "cannot write to %s: %s", hooks->directory,
                         strerror(errno));
    file_advise_sequential_read(hooks->fifo_descriptor);
    for (const struct hook_file *file = hook_files; file < hook_files + COUNT_OF(hook_files);
         file++)
        if (file->variable)
            add_to_environment(file,
                               uses_installed ? arena_printf(&hooks->arena, "%s/%s",
                                                             HOOKS_DIRECTORY, file->directory)
                                              : hooks->directory,
                               &hooks->arena);
    setenv("RESPSCOPE_RECORDS", fifo_path, 1);
    return true;
}

struct call_site_hooks *call_site_hooks_create(void)
{
    struct call_site_hooks *hooks = NEW(struct call_site_hooks);
    hooks->fifo_descriptor = -1;
    hooks->join = call_site_join_create(find_project_root(&hooks->arena));
    pthread_mutex_init(&hooks->mutex, NULL);
    latch_init(&hooks->stop_requested);
    const mode_t previous_mask = umask(S_IWGRP | S_IWOTH);
    inject_hooks(hooks);
    umask(previous_mask);
    return hooks;
}

/* Reads at least what the FIFO holds now. The caller holds the mutex. */
static void read_records(struct call_site_hooks *hooks)
{
    for (size_t i = 0; hooks->fifo_descriptor >= 0 && i < MAX_READS_PER_CALL; i++) {
        const ssize_t size = read(hooks->fifo_descriptor, hooks->buffer, sizeof hooks->buffer);
        if (size > 0)
            call_site_join_add_input(hooks->join, (struct bytes){hooks->buffer, (size_t)size},
                                     clock_read(CLOCK_REALTIME));
        if (size < READ_SIZE)
            return;
    }
}

static void *run_reader(void *context)
{
    struct call_site_hooks *hooks = context;
    while (!latch_wait(&hooks->stop_requested, READ_INTERVAL)) {
        pthread_mutex_lock(&hooks->mutex);
        read_records(hooks);
        pthread_mutex_unlock(&hooks->mutex);
    }
    return NULL;
}

bool call_site_hooks_start(struct call_site_hooks *hooks, struct error *error)
{
    const int error_number = thread_start(&hooks->thread, "respscope-hooks", run_reader, hooks);
    hooks->has_thread = !error_number;
    return !error_number || error_set(error, "cannot start a thread: %s", strerror(error_number));
}

const struct call_context *call_site_hooks_get_contexts(const struct call_site_hooks *hooks)
{
    return call_site_join_get_contexts(hooks->join);
}

/* A hook writes its record before the command is sent, so the join never has to wait. */
void call_site_hooks_annotate_batch(void *context, struct batch *batch)
{
    struct call_site_hooks *hooks = context;
    pthread_mutex_lock(&hooks->mutex);
    read_records(hooks);
    call_site_join_annotate_batch(hooks->join, batch);
    pthread_mutex_unlock(&hooks->mutex);
}

void call_site_hooks_add_status(void *context, struct capture_status *status)
{
    struct call_site_hooks *hooks = context;
    if (*hooks->error.message)
        capture_status_add_diagnostic(status, DIAGNOSTIC_WARNING, "hook-failed", 1,
                                      "call sites are missing: %s", hooks->error.message);
    pthread_mutex_lock(&hooks->mutex);
    read_records(hooks);
    call_site_join_add_status(hooks->join, status);
    pthread_mutex_unlock(&hooks->mutex);
}

void call_site_hooks_remove_files(struct call_site_hooks *hooks)
{
    helper_process_stop(&hooks->cleaner);
}

void call_site_hooks_free(struct call_site_hooks *hooks)
{
    latch_set(&hooks->stop_requested);
    if (hooks->has_thread)
        pthread_join(hooks->thread, NULL);
    call_site_hooks_remove_files(hooks);
    if (hooks->fifo_descriptor >= 0)
        close(hooks->fifo_descriptor);
    call_site_join_free(hooks->join);
    latch_destroy(&hooks->stop_requested);
    pthread_mutex_destroy(&hooks->mutex);
    arena_free(&hooks->arena);
    free(hooks);
}
