/* Loads an embedded BPF object. RESPSCOPE_BPF_LOG=1 prints libbpf's messages. */
#pragma once

#include <bpf/libbpf.h>

#include "base/bytes.h"

/* `config`, unless empty, is the content of the section .rodata.config. Returns NULL, with errno
 * set, on failure. */
struct bpf_object *bpf_loader_load(struct bytes object_file, struct bytes config);
