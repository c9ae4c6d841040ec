#include "source/packet_filter.h"

#include <pcap/pcap.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "source/pcap_header.h"

struct packet_filter {
    const char *expression;
    struct map programs; /* by link type */
};

static void free_program(void *program)
{
    pcap_freecode(program);
    free(program);
}

/* Compiles for a savefile handle: for pcap_open_dead(), libpcap would assume this system's values,
 * such as its AF_INET6 in a loopback header. */
static struct bpf_program *compile_program(const char *expression, uint16_t link,
                                           struct error *error)
{
    struct pcap_file_header header = pcap_header_create(link);
    char cause[PCAP_ERRBUF_SIZE] = "out of memory";
    FILE *file = fmemopen(&header, sizeof header, "r");
    pcap_t *handle = file ? pcap_fopen_offline(file, cause) : NULL;
    struct bpf_program *program = NEW(struct bpf_program);
    if (!handle || pcap_compile(handle, program, expression, 1, PCAP_NETMASK_UNKNOWN) != 0) {
        error_set(error, "bad filter '%s': %s", expression, handle ? pcap_geterr(handle) : cause);
        free(program);
        program = NULL;
    }
    if (handle)
        pcap_close(handle);
    else if (file)
        fclose(file);
    return program;
}

static const struct bpf_program *get_program(struct packet_filter *filter, uint16_t link,
                                             struct error *error)
{
    const uint64_t key = hash_bytes(&link, sizeof link);
    struct bpf_program *program = map_get(&filter->programs, key);
    if (!program) {
        program = compile_program(filter->expression, link, error);
        if (program)
            map_put(&filter->programs, key, program);
    }
    return program;
}

struct packet_filter *packet_filter_create(const char *expression, struct error *error)
{
    struct packet_filter *filter = NEW(struct packet_filter);
    filter->expression = expression;
    /* Every keyword is valid for one of these link types, so syntax errors are reported early. */
    if (get_program(filter, LINK_LINUX_SLL2, error) || get_program(filter, LINK_ETHERNET, error))
        return filter;
    packet_filter_free(filter);
    return NULL;
}

enum filter_result packet_filter_apply(struct packet_filter *filter, const struct packet *packet,
                                       struct error *error)
{
    const struct bpf_program *program = get_program(filter, packet->link, error);
    if (!program)
        return FILTER_ERROR;
    const struct pcap_pkthdr header = {.caplen = packet->captured, .len = packet->length};
    return pcap_offline_filter(program, &header, packet->data) ? FILTER_ACCEPT : FILTER_REJECT;
}

void packet_filter_free(struct packet_filter *filter)
{
    map_free(&filter->programs, free_program);
    free(filter);
}
