dist_man_MANS = doc/respscope.1
dist_doc_DATA = \
	CHANGELOG.md \
	doc/architecture.md \
	doc/call-sites.md \
	doc/capture.md \
	doc/decoding.md \
	doc/diff.md \
	doc/fixes.md \
	doc/formats.md \
	doc/performance.md \
	doc/privacy.md \
	doc/prometheus.md \
	doc/prove.md \
	doc/report.schema.json \
	doc/rules.md \
	doc/server.md \
	doc/tls.md \
	doc/tracing.md \
	doc/tui.md \
	doc/tui.png \
	doc/usage.md
