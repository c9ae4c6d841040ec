src_librespscope_a_SOURCES += src/prove/proof.h
if HAVE_HIREDIS
src_librespscope_a_SOURCES += \
	src/prove/benchmark.c \
	src/prove/benchmark.h \
	src/prove/call.c \
	src/prove/call.h \
	src/prove/dataset.c \
	src/prove/dataset.h \
	src/prove/plan.c \
	src/prove/plan.h \
	src/prove/plan_calls.c \
	src/prove/planner.c \
	src/prove/planner.h \
	src/prove/proof_json.c \
	src/prove/proof_text.c \
	src/prove/prove.c \
	src/prove/safety.c \
	src/prove/safety.h \
	src/prove/step_model.c \
	src/prove/step_model.h \
	src/prove/target_server.c \
	src/prove/target_server.h \
	src/prove/workload.c \
	src/prove/workload.h
endif
