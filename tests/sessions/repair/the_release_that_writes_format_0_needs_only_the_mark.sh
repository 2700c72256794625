add_log chat format=0 poisoned
sessionfs repair --harness 0.1.2rc1 >out; sessionfs cat $STORED >text; has '"ignorable":true' text; lacks kept-row text
sessionfs repair >out; sessionfs cat $STORED >text; has kept-row text; sessionfs check --harness 0.1.2rc1 >out
