EXTRA_DIST += \
	samples/README.md \
	samples/batch-fixed.pcap.gz \
	samples/batch-slow.pcap.gz \
	samples/loop-fixed.pcap.gz \
	samples/loop-slow.pcap.gz \
	samples/peak.pcap.gz \
	samples/programs.js \
	samples/programs.py \
	samples/record.py \
	samples/sequence-fixed.pcap.gz \
	samples/sequence-slow.pcap.gz \
	samples/shop.pcap.gz
