# Embeds a file in the program. List NAME in EMBEDDED_FILES, then:
#     static const unsigned char text[] = {
#     #include "NAME.bytes"
#     };
# where the path starts below src/. The array ends with a NUL.
EMBEDDED_FILES =
EXTRA_DIST += $(EMBEDDED_FILES)
BUILT_SOURCES += $(EMBEDDED_FILES:=.bytes)
CLEANFILES += $(EMBEDDED_FILES:=.bytes)

%.bytes: %
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	{ od -An -v -tu1 $< && echo 0; } | sed 's/[0-9][0-9]*/&,/g' > $@.tmp && mv $@.tmp $@
