"""The bundled synthetic twins, and the script that makes them: `python -m twins.make`."""
