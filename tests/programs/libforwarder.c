/* A library's function that ends in a jump into another library. */
void library_callee(char *p);
void library_forwarder(char *p);

void library_forwarder(char *p)
{
	library_callee(p);
}
