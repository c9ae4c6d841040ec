#include "platform/procfs.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "base/memory.h"

enum { CONTAINER_ID_DIGITS = 64, SHORT_CONTAINER_ID_DIGITS = 12 };
/* With cgroup v1 alone, all containers share it. */
enum { ROOT_CGROUP_ID = 1 };

void id_list_append(struct id_list *list, uint32_t id)
{
    RESERVE(list->ids, list->capacity, list->count + 1);
    list->ids[list->count++] = id;
}

struct label procfs_get_path(uint32_t pid, const char *name)
{
    struct label path;
    snprintf(path.text, sizeof path.text, "/proc/%u/%.40s", pid, name);
    return path;
}

struct id_list procfs_list_ids(const char *directory)
{
    struct id_list list = {0};
    DIR *stream = opendir(directory);
    if (!stream)
        return list;
    for (const struct dirent *entry = NULL; (entry = readdir(stream));) {
        uint64_t id = 0;
        if (parse_count(entry->d_name, &id))
            id_list_append(&list, (uint32_t)id);
    }
    closedir(stream);
    return list;
}

/* Stores as much of the file as fits in `size` bytes with a NUL, and returns its length. */
static size_t read_file(uint32_t pid, const char *name, char *text, size_t size)
{
    FILE *file = fopen(procfs_get_path(pid, name).text, "re");
    const size_t length = file ? fread(text, 1, size - 1, file) : 0;
    text[length] = '\0';
    if (file)
        fclose(file);
    return length;
}

uint32_t procfs_read_parent(uint32_t pid)
{
    char status[512];
    read_file(pid, "status", status, sizeof status);
    const char *field = strstr(status, "\nPPid:");
    return field ? (uint32_t)strtoul(field + strlen("\nPPid:"), NULL, 10) : 0;
}

void procfs_read_name(uint32_t pid, char name[16])
{
    memset(name, 0, 16);
    const size_t length = read_file(pid, "comm", name, 16);
    if (length && name[length - 1] == '\n')
        name[length - 1] = '\0';
}

bool procfs_read_container(uint32_t pid, char container[16])
{
    char cgroups[4096];
    const bool exists = read_file(pid, "cgroup", cgroups, sizeof cgroups) > 0;
    procfs_parse_container(cgroups, container);
    return exists;
}

void procfs_find_container(struct container_cache *cache, uint32_t pid, uint64_t cgroup_id,
                           char container[16])
{
    struct cached_container *entry = &cache->entries[cgroup_id % COUNT_OF(cache->entries)];
    if (entry->cgroup_id == cgroup_id && cgroup_id > ROOT_CGROUP_ID) {
        memcpy(container, entry->container, sizeof entry->container);
    } else if (procfs_read_container(pid, container)) {
        entry->cgroup_id = cgroup_id;
        memcpy(entry->container, container, sizeof entry->container);
    }
}

void procfs_parse_container(const char *cgroups, char container[16])
{
    memset(container, 0, 16);
    for (const char *position = cgroups; *position;) {
        const size_t digit_count = strspn(position, "0123456789abcdef");
        if (digit_count == CONTAINER_ID_DIGITS)
            memcpy(container, position, SHORT_CONTAINER_ID_DIGITS);
        position += digit_count ? digit_count : 1;
    }
}
