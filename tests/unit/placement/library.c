/* The other end of a tail call through the PLT. */
int library_function(int value);

int library_function(int value)
{
	return value + 1;
}
