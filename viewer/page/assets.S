/* The page around its data, as two strings. The scripts share one scope, and main.js comes last. */
	.section .rodata
	.globl page_head, page_tail
	.hidden page_head, page_tail

page_head:
	.incbin "viewer/page/page.html"
	.ascii "<style>\n"
	.incbin "viewer/page/style.css"
	.incbin "viewer/page/explanation.css"
	.asciz "</style>\n<script type=\"application/json\" id=\"data\">"

page_tail:
	.ascii "</script>\n<script>\n"
	.irp name, base, list, calls, timeline, pictures, contents, explanation, notices, detail, main
	.incbin "viewer/page/\name\().js"
	.endr
	.asciz "</script>\n"

	.section .note.GNU-stack, "", @progbits
