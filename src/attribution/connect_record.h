/* The data that connect_log.bpf.c shares with user space. */
#pragma once

#include "platform/bpf_types.h"

/* The process that called connect(). */
struct connect_record {
    __u64 cgroup_id;
    __u32 pid; /* in the pid namespace of respscope; 0 if it has none there */
    char process_name[16];
};
