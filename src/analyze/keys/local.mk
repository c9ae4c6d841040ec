src_librespscope_a_SOURCES += \
	src/analyze/keys/buckets.h \
	src/analyze/keys/id_forms.c \
	src/analyze/keys/id_forms.h \
	src/analyze/keys/id_group.c \
	src/analyze/keys/id_group.h \
	src/analyze/keys/id_rules.c \
	src/analyze/keys/id_rules.h \
	src/analyze/keys/key_template.c \
	src/analyze/keys/key_template.h \
	src/analyze/keys/pattern.c \
	src/analyze/keys/pattern.h \
	src/analyze/keys/pattern_learner.c \
	src/analyze/keys/pattern_learner.h \
	src/analyze/keys/rule_inference.c \
	src/analyze/keys/rule_inference.h \
	src/analyze/keys/shape_cache.c \
	src/analyze/keys/shape_cache.h \
	src/analyze/keys/shapes.c \
	src/analyze/keys/shapes.h
