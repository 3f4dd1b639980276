/* A pointer with each kind of relocation. */
void imported(void);

static void hidden(void)
{
}

void exported(void)
{
	imported();
}

__attribute__((section(".pointers"))) void (*pointers[])(void) = {hidden, exported, imported, 0};
