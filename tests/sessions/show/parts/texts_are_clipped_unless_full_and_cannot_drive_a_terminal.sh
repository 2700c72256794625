sessionfs show $STORED >out; is "$(wc -L <out)" 160; has '\\u\{1b\}\[2J\\u\{202e\}first 世界.*…$' out
sessionfs show --full $STORED >full; has '^ {32}(世界){500} last$' full
lacks $'\e' out; lacks $'\e' full
