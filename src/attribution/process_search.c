#include "attribution/process_search.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/macros.h"
#include "base/map.h"
#include "platform/procfs.h"

enum { ADDRESS_WORD_DIGITS = 8, FIELDS_BEFORE_INODE = 6 };

/* A query moves from the first map to the second, and leaves that when it is answered. */
struct process_search {
    struct map by_endpoints, by_inode;
};

static uint64_t hash_endpoints(const struct endpoint *client, const struct endpoint *server)
{
    return hash_pair(hash_bytes(client, sizeof *client), hash_bytes(server, sizeof *server));
}

/* Parses " 0100007F:18EB", where each 32-bit word of the address is a number in host byte order.
 * Returns the text after it. */
static char *parse_table_endpoint(char *text, struct endpoint *endpoint)
{
    text += strspn(text, " ");
    uint32_t words[4] = {0};
    const size_t word_count = MIN(strcspn(text, ":") / ADDRESS_WORD_DIGITS, COUNT_OF(words));
    for (size_t i = 0; i < word_count; i++, text += ADDRESS_WORD_DIGITS) {
        char digits[ADDRESS_WORD_DIGITS + 1] = "";
        memcpy(digits, text, ADDRESS_WORD_DIGITS);
        words[i] = (uint32_t)strtoul(digits, NULL, 16);
    }
    memcpy(&endpoint->address, words, sizeof words);
    if (word_count == 1)
        endpoint->address = address_from_ipv4((const uint8_t *)words);
    endpoint->port = (uint16_t)strtoul(text + (*text == ':'), &text, 16);
    return text;
}

static void read_socket_table(struct process_search *search, uint32_t pid, const char *name)
{
    FILE *table = search->by_endpoints.count ? fopen(procfs_get_path(pid, name).text, "re") : NULL;
    if (!table)
        return;
    for (char line[256]; search->by_endpoints.count && fgets(line, sizeof line, table);) {
        char *text = strchr(line, ':');
        if (!text)
            continue;
        struct endpoint local;
        struct endpoint remote;
        text = parse_table_endpoint(parse_table_endpoint(text + 1, &local), &remote);
        const uint64_t key = hash_endpoints(&local, &remote);
        struct connection_owner *query = map_get(&search->by_endpoints, key);
        if (!query)
            continue;
        map_remove(&search->by_endpoints, key);
        for (unsigned i = 0; i < FIELDS_BEFORE_INODE; i++) {
            text += strspn(text, " ");
            text += strcspn(text, " ");
        }
        const uint64_t inode = strtoull(text, NULL, 10);
        if (inode) /* 0 once the process has closed the socket */
            map_put(&search->by_inode, hash_pair(inode, 0), query);
    }
    fclose(table);
}

static void find_inodes(struct process_search *search, const struct id_list *pids)
{
    struct map namespaces = {0};
    /* This process first: its namespace is the likeliest, and is readable without privileges. */
    for (size_t i = 0; i <= pids->count && search->by_endpoints.count; i++) {
        const uint32_t pid = i ? pids->ids[i - 1] : (uint32_t)getpid();
        char name[64];
        const ssize_t size = readlink(procfs_get_path(pid, "ns/net").text, name, sizeof name);
        if (size <= 0 || map_get(&namespaces, hash_bytes(name, (size_t)size)))
            continue;
        map_put(&namespaces, hash_bytes(name, (size_t)size), search);
        read_socket_table(search, pid, "net/tcp");
        read_socket_table(search, pid, "net/tcp6");
    }
    map_free(&namespaces, NULL);
}

static void read_descriptors(struct process_search *search, uint32_t pid)
{
    static const char prefix[] = "socket:[";
    const struct id_list descriptors = procfs_list_ids(procfs_get_path(pid, "fd").text);
    for (size_t i = 0; i < descriptors.count && search->by_inode.count; i++) {
        char path[64];
        char target[64] = "";
        snprintf(path, sizeof path, "/proc/%u/fd/%u", pid, descriptors.ids[i]);
        if (readlink(path, target, sizeof target - 1) <= 0 ||
            strncmp(target, prefix, strlen(prefix)) != 0)
            continue;
        const uint64_t key = hash_pair(strtoull(target + strlen(prefix), NULL, 10), 0);
        struct connection_owner *query = map_get(&search->by_inode, key);
        if (!query)
            continue;
        map_remove(&search->by_inode, key);
        procfs_read_container(pid, query->process.container);
        procfs_read_name(pid, query->process.name);
        query->process.pid = pid;
    }
    free(descriptors.ids);
}

void process_search_answer_queries(struct connection_owner *queries, size_t count)
{
    struct process_search search = {0};
    for (size_t i = 0; i < count; i++)
        if (!queries[i].process.pid)
            map_put(&search.by_endpoints, hash_endpoints(&queries[i].client, &queries[i].server),
                    &queries[i]);
    if (!search.by_endpoints.count)
        return;
    const struct id_list pids = procfs_list_ids("/proc");
    find_inodes(&search, &pids);
    /* Highest pid first: a new connection most often belongs to a new process. */
    for (size_t i = pids.count; i > 0 && search.by_inode.count; i--)
        read_descriptors(&search, pids.ids[i - 1]);
    free(pids.ids);
    map_free(&search.by_endpoints, NULL);
    map_free(&search.by_inode, NULL);
}
